#!/usr/bin/env python3
"""Adds up the numbers of each key. It serves as a combiner too."""
import sys
from itertools import groupby

pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
for key, group in groupby(pairs, lambda pair: pair[0]):
    print(f"{key}\t{sum(int(number) for _, number in group)}")
