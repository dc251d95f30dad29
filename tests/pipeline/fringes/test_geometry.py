import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from palmlock.device.backends.mock_calibration import nominal_calibration
from palmlock.hal.mock.optics import RigSettings


@given(k1=st.floats(-0.15, 0.15), p1=st.floats(-0.005, 0.005), seed=st.integers(0, 1000))
def test_columns_turn_back_into_the_points_that_opencv_projected(k1, p1, seed):
    plain = nominal_calibration(RigSettings()).geometry
    rig = replace(
        plain,
        camera=replace(plain.camera, distortion=(-k1, 0.02, 0, p1, 0)),
        projector=replace(plain.projector, distortion=(k1, -0.02, p1, -p1, 0)),
    )
    points = np.random.default_rng(seed).uniform([-100, -80, 340], [100, 80, 460], (50, 3))

    def project(lens, rotation, translation):
        turn = cv2.Rodrigues(np.array(rotation, float))[0]
        return cv2.projectPoints(
            points, turn, np.array(translation, float), lens.matrix, np.array(lens.distortion)
        )[0][:, 0]

    pixels = project(rig.camera, np.eye(3), (0, 0, 0))
    columns = project(rig.projector, rig.rotation, rig.translation_mm)[:, 0].astype(np.float32)
    rays = rig.camera.to_rays(pixels)
    assert np.abs(rig.depth_mm(*rays.T, columns) - points[:, 2]).max() < 0.005
    assert np.abs(np.column_stack(rig.camera.to_pixels(*rays.T)) - pixels).max() < 0.01
