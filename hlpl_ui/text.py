"""Users' text in places where Streamlit reads Markdown.

Backslash escapes will not do: Streamlit gives a widget's label to screen readers as it was written, backslashes and
all. So whatever would be markup is broken up by an invisible character, and ordinary text is left alone.
"""

import re

_WORD_JOINER = "\u2060"

# The places inside a piece of markup at which a joiner disarms it.
_INSIDE_MARKUP = re.compile(
    r"""
      ^(?=[-+#>=`~\[]|\d+[.)]\s)       # a list, heading, quotation, rule or code block
    | (?<=\])(?=\()                     # [a link](address)
    | (?<=<)(?=[-a-z/!?])               # <html>, and the arrow <-
    | (?<=-)(?=[->])                    # the dash -- and the arrow ->
    | (?<=&)(?=[a-z#])                  # &entity;
    | (?<=:)(?=\S)                      # :emoji: and http://
    | (?<=www)(?=\.) | (?<=@)           # bare web and e-mail addresses
    | (?<=\\)                           # the user's own backslash
    | (?<![^\W_])(?=_) | (?<=_)(?![^\W_])   # _emphasis_; an underscore inside a word is harmless
    """,
    re.VERBOSE | re.IGNORECASE,
)

# In pairs these mark code, deletion and formulas, whatever stands beside them.
_LOOK_ALIKES = {"`": "ˋ", "~": "∼", "$": "＄"}
# A joiner would only become part of the name in :red[text], so that colon needs a look-alike too.
_DIRECTIVE_COLON = re.compile(r":(?=[\w-]+[\[{])")


def plain(text: str) -> str:
    """`text` on one line, in a form that Markdown shows as it stands and a screen reader speaks as it looks."""
    line = " ".join(text.split())
    line = line.replace("*", "∗")  # even one would pair with the asterisks of a caller's bold type
    for mark, look_alike in _LOOK_ALIKES.items():
        if line.count(mark) > 1:
            line = line.replace(mark, look_alike)
    line = _DIRECTIVE_COLON.sub("꞉", line)
    return _INSIDE_MARKUP.sub(_WORD_JOINER, line)
