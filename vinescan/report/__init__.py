"""Reports as single HTML files, which fetch nothing."""
