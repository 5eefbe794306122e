"""How closely an output matches the reference."""
