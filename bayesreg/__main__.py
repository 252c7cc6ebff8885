from bayesreg.cli import command

command()
