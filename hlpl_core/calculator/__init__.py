"""The calculator: one HTML file that predicts from models in any browser, offline."""
