"""Decoding images, PDFs and videos. They come from anywhere, so only workers do it."""
