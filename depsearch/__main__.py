from depsearch.cli import main

main()
