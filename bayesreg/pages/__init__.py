"""What any page is made of. The lessons use it too."""
