from mner.cli.app import main

main()
