"""The analytic world behind AirSim's protocol."""
