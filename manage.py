#!/usr/bin/env python
"""The same as the `songform` command."""

from annotator.cli import main

if __name__ == "__main__":
    main()
