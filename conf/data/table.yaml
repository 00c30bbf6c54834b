recipe: table
source: table
path: null
target: null # a name or a 0-based position; by default the last column
test_path: null
test_fraction: null # by default 0.2
val_fraction: null # of the training part, in place of folds
split_seed: 0
group: null # a column whose values each stay on one side of every split; by default a repeated identifier; or none
time: null # a column by which the latest rows test, and those just before validate
ignore: []
keep: [] # columns to use although they look like identifiers
kinds: {} # data.kinds.COLUMN=number, category, date or time overrules the guess
# Found from the file unless it can be read two ways:
sheet: null # of a workbook: a name or a 0-based position
header: null # true or false
decimal: null # point or comma
day_first: null # true or false
century: null # the first of the hundred years that a two-digit year stands for, such as 1930
