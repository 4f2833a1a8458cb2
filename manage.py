#!/usr/bin/env python
from observatory_site.cli import main

if __name__ == "__main__":
    main()
