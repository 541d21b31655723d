from xsearch.cli.main import main

main()
