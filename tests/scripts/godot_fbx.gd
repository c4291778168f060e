# Writes all vertices in the world as Godot plays some takes of model.fbx, from moments.json to poses.json.
extends SceneTree


func _initialize():
	var scene = load("res://model.fbx").instantiate()
	root.add_child(scene)
	await process_frame
	var player = scene.find_children("*", "AnimationPlayer")[0]
	var poses = []
	for moment in JSON.parse_string(FileAccess.get_file_as_string("res://moments.json")):
		for skeleton in scene.find_children("*", "Skeleton3D"):
			skeleton.reset_bone_poses()
		player.play(moment[0])
		player.seek(moment[1], true)
		player.pause()
		await process_frame
		await process_frame
		var points = []
		for item in scene.find_children("*", "MeshInstance3D"):
			for surface in item.mesh.get_surface_count():
				for point in posed(item, surface):
					points.append([point.x, point.y, point.z])
		poses.append(points)
	FileAccess.open("res://poses.json", FileAccess.WRITE).store_string(JSON.stringify(poses))
	quit()


# With no display nothing is morphed or skinned, so this does both, with Godot's own shapes, bones and weights.
func posed(item, surface):
	var arrays = item.mesh.surface_get_arrays(surface)
	var points = arrays[Mesh.ARRAY_VERTEX]
	var shapes = item.mesh.surface_get_blend_shape_arrays(surface)
	var base = points.duplicate()
	for shape in shapes.size():
		for vertex in points.size():
			points[vertex] += (shapes[shape][Mesh.ARRAY_VERTEX][vertex] - base[vertex]) * item.get_blend_shape_value(shape)
	if not item.skin:
		return item.global_transform * points
	var skeleton = item.get_node(item.skeleton)
	var palette = []
	for bind in item.skin.get_bind_count():
		var bone = skeleton.find_bone(item.skin.get_bind_name(bind))
		palette.append(skeleton.global_transform * skeleton.get_bone_global_pose(bone) * item.skin.get_bind_pose(bind))
	var width = arrays[Mesh.ARRAY_BONES].size() / points.size()
	for vertex in points.size():
		var sum = Vector3.ZERO
		for slot in range(vertex * width, (vertex + 1) * width):
			sum += palette[arrays[Mesh.ARRAY_BONES][slot]] * points[vertex] * arrays[Mesh.ARRAY_WEIGHTS][slot]
		points[vertex] = sum
	return points
