"""``python -m sparsesop`` runs the command line."""

from sparsesop.cli import main

if __name__ == "__main__":
    main()
