"""What the machine says of itself while a case runs. A missing sensor is never an error."""
