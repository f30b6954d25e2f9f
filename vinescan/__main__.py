from vinescan.cli import main

main()
