"""`python -m cleanscore`."""

from cleanscore.cli.app import main

main()
