"""Read what a learning management system gives (class lists, downloads, times), and write the grade files it takes."""
