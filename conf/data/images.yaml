recipe: images
source: images
path: null
size: null # the side of a square; by default the pictures' own size, at most 64
labels: null # a table of file names and labels; by default one in the folder, if needed
target: null # the column of labels in that table, or in a table of pixels
group: null # a column of that table whose values each stay on one side of every split; by default a repeated identifier; or none
level: null # of nested folders, the level that names the classes; by default 1, the top
test_path: null
test_fraction: null # by default 0.2
val_fraction: null # of the training part; by default 0.15, at most 5,000 pictures
split_seed: 0
