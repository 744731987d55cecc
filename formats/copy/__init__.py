"""COPY's three forms: text, CSV and binary."""
