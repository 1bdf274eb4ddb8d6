#!/usr/bin/env python3
"""Writes `word<TAB>1` for each word."""
import re
import sys

for line in sys.stdin:
    for word in re.findall(r"\w+(?:'\w+)*", line.lower()):
        print(f"{word}\t1")
