"""`python -m vpnb`, which is how torchrun starts the command."""

from vpnb.cli import main

main()
