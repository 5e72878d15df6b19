"""The full-screen front end. Its parts are plain objects that give rows, and Textual puts those on screen."""
