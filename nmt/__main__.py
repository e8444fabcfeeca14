from nmt.cli.main import run

run()
