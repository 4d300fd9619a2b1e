# The guide builds its own project.
cd && rm -rf shop origin.git
