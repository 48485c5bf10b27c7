"""What any program needs: compiling, threads, and reading and writing files safely."""
