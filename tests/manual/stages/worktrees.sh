# The page needs only the project.
