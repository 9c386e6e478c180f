"""What lets the notebooks run alike under papermill, JupyterLab and nbval."""
