"""`python -m trevite`."""

from trevite.cli import main

if __name__ == "__main__":
    main()
