"""The batched simulator: dynamics and sensors over `uavel.world`."""
