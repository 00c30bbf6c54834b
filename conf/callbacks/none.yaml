# None beside resume and recorder, which every run has.
{}
