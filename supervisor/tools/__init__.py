"""The tools that the model can call, and the one path that every call takes."""
