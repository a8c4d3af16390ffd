from priormt.cli.main import main

main()
