from gmmrec.cli.main import run

run()
