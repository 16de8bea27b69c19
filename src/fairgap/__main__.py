from fairgap.cli.app import main

main()
