"""What the lessons share. A lesson is a script that computes, and a Markdown file of the same name that explains."""
