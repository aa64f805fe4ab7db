from fuzzyshell.cli import main

main()
