from bayesreg.cli.main import command

command()
