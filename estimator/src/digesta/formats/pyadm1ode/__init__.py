"""PyADM1ODE's files, turned into the tables of a plant file. What cannot be honoured is refused."""
