"""The page without a server: as a static site, or one figure as a PDF."""
