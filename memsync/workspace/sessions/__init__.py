"""What an assistant's session is told, may do, and hands on."""
