"""What each report says, as blocks of text and tables."""
