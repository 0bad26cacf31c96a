from passdown.cli.entry import main

main()
