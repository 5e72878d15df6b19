"""The bundled skill that writes Word documents."""
