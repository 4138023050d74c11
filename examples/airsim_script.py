"""An ordinary AirSim script, for the official client. It runs against Unreal, or against `uavel serve`.

python examples/airsim_script.py [PORT]
"""

import sys

import airsim
import numpy as np

client = airsim.MultirotorClient("127.0.0.1", int(sys.argv[1]) if len(sys.argv) > 1 else 41451, timeout_value=60)
client.confirmConnection()
client.reset()
client.enableApiControl(True)
client.armDisarm(True)

client.takeoffAsync().join()
client.simGetCollisionInfo()  # dropping onto the ground at spawn counts as one, and reading clears it
client.moveToPositionAsync(0.5, 0, -3, 1).join()
client.rotateToYawAsync(90).join()

state = client.getMultirotorState().kinematics_estimated
print(
    f"height {-state.position.z_val:.0f} m, heading {np.degrees(airsim.to_eularian_angles(state.orientation)[2]):.0f}"
)

colour, depth = client.simGetImages(
    [
        airsim.ImageRequest("front_center", airsim.ImageType.Scene, pixels_as_float=False, compress=False),
        airsim.ImageRequest("bottom_center", airsim.ImageType.DepthPlanar, pixels_as_float=True),
    ]
)
print("colour image", np.frombuffer(colour.image_data_uint8, np.uint8).reshape(colour.height, colour.width, 3).shape)
print(f"ground {airsim.get_pfm_array(depth)[depth.height // 2, depth.width // 2]:.0f} m below")
print("lidar hits", len(client.getLidarData().point_cloud) // 3)
print(f"IMU z {client.getImuData().linear_acceleration.z_val:.0f}")
print(f"latitude {client.getGpsData().gnss.geo_point.latitude:.2f}")
print(f"pressure {client.getBarometerData().pressure / 1000:.0f} kPa")
print(f"field {client.getMagnetometerData().magnetic_field_body.get_length():.2f} G")
print("collided", client.simGetCollisionInfo().has_collided)

client.landAsync().join()
print("landed", client.getMultirotorState().landed_state == airsim.LandedState.Landed)
client.armDisarm(False)
client.enableApiControl(False)
