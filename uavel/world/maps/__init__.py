"""Importers: floorplans, voxel files and meshes, each read into an occupancy grid."""
