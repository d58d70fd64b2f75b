from sessionwatch.cli.main import main

main()
