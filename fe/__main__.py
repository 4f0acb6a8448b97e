from fe.cli import main

main()
