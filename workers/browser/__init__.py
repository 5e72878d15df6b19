"""The browser worker: owns a headless Chromium, which stays warm between visits."""
