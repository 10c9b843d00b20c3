"""Whether the app serves one person or several, and who may enter. `hlpl app --host` sets the variables."""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NoReturn

import streamlit as st

SERVED = "HLPL_SERVED" in os.environ
SIGN_IN = os.environ.get("HLPL_SERVED") == "sign-in"
IDLE_SECONDS = 60 * float(os.environ.get("HLPL_IDLE_MINUTES", "inf"))


def account() -> str | None:
    """Who the visitor is: "" where no one signs in, and None if they may not enter."""
    if not SIGN_IN:
        return ""
    if not st.user.is_logged_in:
        return None
    if not is_admitted(st.user.to_dict(), st.secrets["hlpl"]):
        return None
    return f"{st.user.get('iss')} {st.user.get('sub')}"


def is_admitted(claims: Mapping[str, Any], rules: Mapping[str, Any]) -> bool:
    """Whether the provider's `claims` about an account meet `rules`, the [hlpl] table of the sign-in file."""
    if claims.get("sub") in rules.get("subjects", ()):
        return True
    # Some providers let people type in any address, so one counts only if the provider vouches for it.
    verified = claims.get("email_verified") in (True, "true")
    if not verified or not claims.get("email"):
        return False
    return any(fnmatchcase(claims["email"].lower(), pattern.lower()) for pattern in rules.get("allow", ()))


def ask_to_sign_in() -> NoReturn:
    st.title("Survival in liver cancer", anchor=False)
    if st.user.is_logged_in:
        st.error("This account has no access here. Use another, or ask whoever runs this server to add it.")
        st.caption("They may need the account's identifier:")
        st.code(st.user.get("sub"), language=None)
        st.button("Sign out", on_click=st.logout)
    else:
        st.write("Sign in to use HLPL on this server.")
        st.button("Sign in", type="primary", on_click=st.login)
    st.stop()
