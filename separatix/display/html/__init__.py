"""Pages and notebook views: inline CSS and SVG, with no scripts and no extra."""
